python -c "
from sklearn.datasets import load_breast_cancer
rows = load_breast_cancer(as_frame=True).frame.sample(frac=1, random_state=0)
rows['diagnosis'] = rows.pop('target').map({0: 'malignant', 1: 'benign'})
rows[100:].to_csv('tumours.csv', index=False)
rows[:100].to_csv('later.csv', index=False)"

gibbscert inspect tumours.csv --target diagnosis
gibbscert size --error 0.03 --rows 469

gibbscert keygen author
gibbscert certify tumours.csv --target diagnosis --max-error 0.1 --sign author --out first

gibbscert predict first later.csv > predictions.csv

gibbscert certify tumours.csv --target diagnosis --learner knn:k=3 --out second
gibbscert runs

gibbscert audit first --key author.pub --data tumours.csv --replay --fresh later.csv --untracked

gibbscert sweep tumours.csv --target diagnosis --learner logistic --splits 1,10,100 --untracked
