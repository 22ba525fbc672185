# AdamW, on the schedule that ends with the budget.
name: adam
schedule: linear
