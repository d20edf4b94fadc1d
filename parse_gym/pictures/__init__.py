"""Pictures of trees and states.

`diagram` says what is shown, `layout` says where, and `svg`, `pixels` and `terminal` paint it.
"""
