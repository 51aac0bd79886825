gibbscert certify holdout.csv --target Churn --model model.skops --trained-on train.csv \
    --register churn@prod --out champion

gibbscert certify train.csv --target Churn --subject single --out challenger
gibbscert compare challenger churn@prod --data new.csv --promote churn@prod
