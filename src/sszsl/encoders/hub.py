"""The Hugging Face hub's client."""

LONGEST_TIMEOUT = 2_000_000  # seconds


def prepare_hub() -> None:
    """People set HF_HUB_ETAG_TIMEOUT huge to mean "never", and httpcore2 overflows on more than 2^31 milliseconds."""
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_TIMEOUT)
