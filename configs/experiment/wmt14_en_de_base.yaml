# @package _global_
# The base model of "Attention Is All You Need". The other WMT presets build on this file.
defaults:
  - override /data: wmt14_en_de
  - override /model: transformer_base
  - override /optim: paper

tokenizer:
  vocab_size: 37000
train:
  max_steps: 100000
  batch_tokens: 25000
  label_smoothing: 0.1
  patience: null
  compile: auto
  valid_every: 3000
  # The paper saved a checkpoint every ten minutes, which is 1,500 steps at its 0.4 seconds a step.
  save_every: 1500
  checkpoint_minutes: 10
  average_last: 5
search:
  beam: 4
  length_penalty: 0.6
  max_length_ratio: 1.0
  max_extra_tokens: 50
score:
  tokenized: paper
  published_bleu: 27.3
  published_for: the base model's full recipe, Vaswani and others (2017)
