from . import models as models
from .api import infer as infer
from .api import sample as sample
from .data.expression import read_expression as read_expression
from .data.networks import read_edges as read_edges
from .data.networks import read_network as read_network
from .data.simulation import Simulation as Simulation
from .data.simulation import simulate as simulate
from .data.time_course import TimeCourse as TimeCourse
from .errors import InferenceWarning as InferenceWarning
from .errors import InputError as InputError
from .interference.network import Network as Network
from .interference.network import correct_interference as correct_interference
from .models import Model as Model
from .posterior.containers import load as load
from .posterior.containers import save as save
from .posterior.dense import link_traces as link_traces
from .posterior.edges import edge_table as edge_table
from .posterior.predictions import with_predictions as with_predictions
from .posterior.responses import response_curve as response_curve
from .scoring.score import Scores as Scores
from .scoring.score import fdr_cutoff as fdr_cutoff
from .scoring.score import score as score

__version__: str
