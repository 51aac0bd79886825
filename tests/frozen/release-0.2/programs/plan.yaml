data: sklearn:wine
learner: [logistic, "knn:k=3,metric=manhattan"]
splits: 20
confidence: 0.99
max_error: 0.25
