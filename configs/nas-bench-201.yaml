# For a search whose cell the benchmark's table scores, so that it need not be trained. It goes after the search's config.
tune: {trials: 0}
train: {steps: 1}
