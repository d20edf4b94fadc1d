from .dqn import AveragedDuelingDQN as AveragedDuelingDQN
from .full_backup import FullBackupDQN as FullBackupDQN
from .imitation import AggreVaTe as AggreVaTe, BehaviourCloning as BehaviourCloning, DAgger as DAgger
from .training import train_oracle as train_oracle
from .vec_env import make_vec_env as make_vec_env
