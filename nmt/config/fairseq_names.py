"""What nmt calls fairseq's options, for the message that refuses one."""

_OURS = {
    "activation_fn": "model.activation",
    "adam_betas": "optim.betas",
    "adam_eps": "optim.eps",
    "arch": "model=NAME, such as model=transformer_base",
    "batch_size": "train.batch_tokens, which counts target tokens",
    "best_checkpoint_metric": "train.select_by",
    "bf16": "precision=bf16",
    "cpu": "device=cpu",
    "criterion": "train.loss",
    "decoder_attention_heads": "model.heads",
    "decoder_embed_dim": "model.d_model",
    "decoder_ffn_embed_dim": "model.d_ff",
    "decoder_learned_pos": "model.positions=learned",
    "decoder_normalize_before": "model.norm=pre",
    "distributed_world_size": "train.processes",
    "encoder_attention_heads": "model.heads",
    "encoder_embed_dim": "model.d_model",
    "encoder_ffn_embed_dim": "model.d_ff",
    "encoder_learned_pos": "model.positions=learned",
    "encoder_normalize_before": "model.norm=pre",
    "finetune_from_model": "train.init_from",
    "fp16": "precision=fp16",
    "keep_interval_updates": "train.average_last",
    "keep_last_epochs": "train.average_last",
    "lenpen": "search.length_penalty",
    "log_interval": "train.log_every",
    "lr_scheduler": "optim.schedule",
    "max_epoch": "train.max_epochs",
    "max_len_a": "search.max_length_ratio",
    "max_len_b": "search.max_extra_tokens",
    "max_source_positions": "data.max_tokens",
    "max_target_positions": "data.max_tokens",
    "max_tokens": (
        "train.batch_tokens for a whole update, train.piece_tokens for one micro-batch, or "
        "data.max_tokens for the longest sentence"
    ),
    "max_update": "train.max_steps",
    "optimizer": "optim.name",
    "restore_file": "train.init_from, or repeat the command to resume",
    "save_dir": "run_dir",
    "save_interval_updates": "train.save_every",
    "share_all_embeddings": "model.tie_embeddings",
    "share_decoder_input_output_embed": "model.tie_embeddings",
    "stop_time_hours": "train.max_minutes",
    "update_freq": (
        "train.batch_tokens for the size of a whole update, which is max_tokens × update_freq × "
        "GPUs. The gradients are accumulated as needed"
    ),
    "user_dir": "--plugin",
    "validate_interval_updates": "train.valid_every",
    "warmup_updates": "optim.warmup_steps",
}


def hint_for_fairseq(key: str) -> str:
    """A sentence to append to a message, or nothing if fairseq has no such option either."""
    ours = _OURS.get(key.lstrip("-").rpartition(".")[2].replace("-", "_"))
    return f" That is fairseq's name. Use {ours}." if ours else ""
