"""What moderators and authors see and do: the review queue, reasons, similar questions, tag edits."""
