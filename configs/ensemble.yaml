# The paper's recipe: many splits, the best quarter of the members, and its Equation 11.
data: sklearn:breast_cancer
learner: [logistic, svm]
scheme: random
splits: 20
validation: 0.5
select: 0.25
method: telescoping
