# Muon on the layers' matrices and AdamW on the rest, on the schedule that ends with the budget.
name: muon
schedule: linear
