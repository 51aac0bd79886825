# Split counts against selectivity. For a table of your own, add: --data FILE --target COL
data: sklearn:digits
learner: ["knn:k=1", "knn:k=9", naive-bayes]
subject: gibbs
scheme: random
validation: 0.3
splits: [1, 10, 100, 1000]
select: [1, best-learner, 0.1, 0.01]
