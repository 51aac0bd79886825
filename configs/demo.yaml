# 1-NN on scikit-learn's handwritten digits. The claim is about the classifier trained on all rows.
data: sklearn:digits
learner: knn:scale=none
max_error: 0.05
