from .incremental import IncrementalParse as IncrementalParse
from .parser import Parser as Parser
from .training.report import TrainingReport as TrainingReport
from .training.train import train_parser as train_parser
