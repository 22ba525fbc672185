# @package _global_
defaults: [base, _self_]

variant: table3-A_heads_4
model:
  heads: 4
score:
  published_bleu: 25.5
