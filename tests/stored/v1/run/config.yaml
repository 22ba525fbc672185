format_version: 1
experiment: null
variant: null
run_dir: run
seed: 1
device: cpu
precision: fp32
data:
  train:
  - corpus/train
  valid:
  - corpus/valid
  test:
  - corpus/test
  weights: null
  hub: null
  hub_config: null
  hub_revision: null
  hub_files: null
  decode_entities: false
  archive: null
  archive_sha256: null
  test_on_valid: false
  source_lang: de
  target_lang: en
  column_langs: null
  encoding: utf-8
  cache_dir: null
  max_tokens: 256
  max_length_ratio: 3.0
  drop_duplicates: true
  preprocessing: none
  note: null
tokenizer:
  vocab_size: 400
model:
  name: transformer
  d_model: 8
  encoder_layers: 1
  decoder_layers: 1
  dropout: 0.0
  d_ff: 16
  heads: 2
  d_k: null
  d_v: null
  norm: pre
  positions: rotary
  attention: scaled_dot
  window: null
optim:
  name: muon
  lr: 0.006
  schedule: linear
  warmup_steps: null
  betas:
  - 0.9
  - 0.98
  eps: 1.0e-09
  weight_decay: 0.5
  clip_norm: 1.0
train:
  init_from: null
  max_steps: 30
  max_minutes: null
  batch_tokens: 256
  piece_tokens: null
  label_smoothing: 0.1
  valid_every: 10
  patience: 5
  save_every: 10
  log_every: 5
  average_last: 3
  processes: null
search:
  beam: 4
  length_penalty: 0.6
  max_length_ratio: 1.7
  max_extra_tokens: 10
score:
  tokenized: null
  published_bleu: null
  published_for: null
