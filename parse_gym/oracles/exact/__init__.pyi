from .oracle import (
    DEFAULT_BUDGET as DEFAULT_BUDGET,
    BudgetExceededError as BudgetExceededError,
    ExactOracle as ExactOracle,
)
