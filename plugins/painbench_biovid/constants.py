"""Constants of the BioVid file format and study design."""

from typing import Literal

Part = Literal["a", "b"]
SignalKind = Literal["filtered", "raw"]
ChannelName = Literal["gsr", "ecg", "emg_trapezius", "emg_corrugator", "emg_zygomaticus"]

CHANNEL_KINDS = {"gsr": "eda", "ecg": "ecg", "emg_trapezius": "emg", "emg_corrugator": "emg", "emg_zygomaticus": "emg"}
FACIAL_CHANNELS = ("emg_corrugator", "emg_zygomaticus")
LEVELS = ("BL1", "PA1", "PA2", "PA3", "PA4")
SAMPLING_RATE = 512
ROWS_PER_TRIAL = 2816
SUBJECT_COUNTS = {"a": 87, "b": 86}
TRIALS_PER_LEVEL = 20

# The published feature table.
TABLE_NAME = "Table_Step2_159Features-85Subs-5Levels-z"
TABLE_SHEET = "ALL_CH_&_FEATS"
TABLE_SUBJECT_COUNT = 85
TABLE_CHANNELS = {"22": "emg_zygomaticus", "23": "emg_corrugator", "24": "emg_trapezius", "25": "ecg", "26": "gsr"}
TABLE_START_COLUMN = "Start_Wnd (Sec)"
TABLE_LABELS = ("level_zero_one", "level_one", "level_two", "level_three", "level_four")

# These subjects show little facial response (Werner et al. 2017). The other 67 of Part A are a common subset.
NON_RESPONDERS = tuple(
    """
    082315_w_60 082414_m_64 082909_m_47 083009_w_42 083013_w_47 083109_m_60 083114_w_55 091914_m_46 092009_m_54
    092014_m_56 092509_w_51 092714_m_64 100514_w_51 100914_m_39 101114_w_37 101209_w_61 101809_m_59 101916_m_40
    111313_m_64 120614_w_61
    """.split()
)
# The test subjects of Gkikas et al.
HOLDOUT_SUBJECTS = tuple(
    """
    100914_m_39 101114_w_37 082315_w_60 083114_w_55 083109_m_60 072514_m_27 080309_m_29 112016_m_25 112310_m_20
    092813_w_24 112809_w_23 112909_w_20 071313_m_41 101309_m_48 101609_m_36 091809_w_43 102214_w_36 102316_w_50
    112009_w_43 101814_m_58 101908_m_61 102309_m_61 112209_m_51 112610_w_60 112914_w_51 120514_w_56
    """.split()
)
