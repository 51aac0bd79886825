# A majority vote of bagged trees, bounded by how often two of them err together.
data: sklearn:digits
learner: tree:max_features=sqrt
subject: vote
scheme: bootstrap
splits: 100
