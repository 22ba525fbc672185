# @package _global_
# Table 3 of the paper scores the last weights, not an average, on newstest2013.
variant: table3-base
data:
  test_on_valid: true
train:
  save_every: 1000
  average_last: 1
score:
  published_bleu: 25.8
  published_for: this row of Table 3 on newstest2013, Vaswani and others (2017)
