# @package _global_
# The paper's big model.
defaults:
  - wmt14_en_de_base
  - override /model: transformer_big
  - _self_

train:
  max_steps: 300000
  # The paper averaged checkpoints ten minutes apart, which is 600 steps at its one second a step.
  save_every: 600
  average_last: 20
score:
  published_bleu: 28.4
  published_for: the big model's full recipe, Vaswani and others (2017)
