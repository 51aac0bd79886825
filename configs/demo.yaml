# Which of three cultivars is a wine from? scikit-learn's table has the chemistry of 178.
data: sklearn:wine
learner: logistic
max_error: 0.1
