gibbscert size --require 'recall>=0.75' --expect 0.9 --share 0.016

gibbscert certify customers.csv --target Churn \
    --require 'recall(Yes) by InternetService>=0.75' --threshold auto \
    --register churn@live --out churn

gibbscert predict churn this-month.csv --scores > flagged.csv

gibbscert audit churn --data customers.csv --fresh outcomes.csv --untracked
