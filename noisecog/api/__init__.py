"""The public verbs: a workflow, its files and its report."""
