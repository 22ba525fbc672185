# @package _global_
defaults: [base, _self_]

variant: table3-A_heads_1
model:
  heads: 1
score:
  published_bleu: 24.9
