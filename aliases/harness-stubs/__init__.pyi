from looptape import LooptapeWarning as LooptapeWarning
from looptape import Tape as Tape
