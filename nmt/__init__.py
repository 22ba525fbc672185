"""Train a Transformer translation model and translate with it.

The public interface is the `nmt` command and what `__all__` names. Every module is internal.
"""

__all__: list[str] = []
