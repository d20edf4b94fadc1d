from .parser import Parser as Parser
from .report import TrainingReport as TrainingReport
from .training import train_parser as train_parser
