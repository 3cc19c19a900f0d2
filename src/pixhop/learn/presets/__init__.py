"""The settings of the pipeline: the presets', and the paper's."""
