# @package _global_
# The paper's base model, English to French.
defaults:
  - wmt14_en_de_base
  - override /data: wmt14_en_fr
  - _self_

tokenizer:
  vocab_size: 32000
score:
  published_bleu: 38.1
