"""Constants of the MAHNOB-HCI file format and labels."""

from typing import Literal, NamedTuple

ChannelName = Literal["ecg", "gsr", "resp", "temp", "eeg"]

SAMPLING_RATE = 256
MARGIN_SECONDS = 30  # recorded before and after each clip
SUBJECTS = tuple(subject for subject in range(1, 31) if subject not in (12, 15, 26))
RATED_TRIAL_COUNT = 527

PERIPHERAL_CHANNEL_KINDS = {"ecg": "ecg", "gsr": "eda", "resp": "respiration", "temp": "temperature"}
ELECTRODES = tuple(
    """
    Fp1 AF3 F3 F7 FC5 FC1 C3 T7 CP5 CP1 P3 P7 PO3 O1 Oz Pz Fp2 AF4 Fz F4 F8 FC6 FC2 Cz C4 T8 CP6 CP2 P4 P8 PO4 O2
    """.split()
)


class Emotion(NamedTuple):
    keyword: str
    arousal: str
    valence: str


# Keyed by feltEmo, with the three classes of Soleymani et al.
EMOTIONS = {
    0: Emotion("neutral", "calm", "neutral"),
    1: Emotion("anger", "excited", "unpleasant"),
    2: Emotion("disgust", "calm", "unpleasant"),
    3: Emotion("fear", "excited", "unpleasant"),
    4: Emotion("joy", "medium", "pleasant"),
    5: Emotion("sadness", "calm", "unpleasant"),
    6: Emotion("surprise", "excited", "neutral"),
    11: Emotion("amusement", "medium", "pleasant"),
    12: Emotion("anxiety", "excited", "unpleasant"),
}
THREE_CLASSES = {"arousal": ("calm", "medium", "excited"), "valence": ("unpleasant", "neutral", "pleasant")}

# The clips of each tag, with their durations in seconds.
CLIPS_BY_TAG = {
    "amusement": {"58.avi": 59, "53.avi": 105, "52.avi": 97},
    "joy": {"80.avi": 97, "79.avi": 43, "90.avi": 86, "cats_f.avi": 99, "funny_f.avi": 87},
    "disgust": {"69.avi": 59, "earworm_f.avi": 54},
    "fear": {"73.avi": 72, "107.avi": 35, "30.avi": 71},
    "sadness": {"146.avi": 88, "138.avi": 117, "111.avi": 114, "55.avi": 77},
    "neutral": {"newyork_f.avi": 90, "detroit_f.avi": 90, "dallas_f.avi": 90},
}
TAG_BY_CLIP = {clip: tag for tag, clips in CLIPS_BY_TAG.items() for clip in clips}
VALENCE_BY_TAG = {"amusement": "high", "joy": "high", "disgust": "low", "fear": "low", "sadness": "low"}
