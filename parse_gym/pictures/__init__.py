"""Pictures of trees and states.

`diagram` says what is shown, `layout` says where, and `svg`, `pixels` and `terminal` paint it.
`trace` prices the steps of a parse, and `page` makes a web page of them.
"""
