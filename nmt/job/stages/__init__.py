"""The stages of `nmt train`. `pipeline.STAGES` lists them in order.

Torch takes seconds to import, so a stage that needs it imports it when it runs. By then the input
has been checked.
"""
