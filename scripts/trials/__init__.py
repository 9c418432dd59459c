"""Long trials of faults and of endurance. The tests run short versions of them."""
