# No search: the backbone as it is, tuned and trained the same way.
kind: none
