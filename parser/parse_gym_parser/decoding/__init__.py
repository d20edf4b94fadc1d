"""From scores to trees: the search for actions, and then labels and confidences."""
