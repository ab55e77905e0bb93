from . import audit as audit
from . import calibrate as calibrate
from . import compare as compare
from . import rank as rank
from . import report as report
from . import run as run
from . import tune as tune
