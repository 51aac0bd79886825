# Audit every run of the experiment. Schedule it to notice edits in MLflow.
all: true
experiment: gibbscert
