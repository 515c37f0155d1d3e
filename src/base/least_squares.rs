//! Least squares with no negative coefficient.

const SWEEPS: usize = 2000;

/// Rows are added one by one, and only their products are kept.
#[derive(Clone)]
pub struct LeastSquares {
    gram: Vec<Vec<f64>>,
    sums: Vec<f64>,
}

impl LeastSquares {
    pub fn new(width: usize) -> Self {
        Self { gram: vec![vec![0.0; width]; width], sums: vec![0.0; width] }
    }

    pub fn add(&mut self, row: &[f64], target: f64, weight: f64) {
        for (index, term) in row.iter().enumerate().filter(|(_, term)| **term != 0.0) {
            self.sums[index] += weight * term * target;
            self.gram[index].iter_mut().zip(row).for_each(|(cell, other)| *cell += weight * term * other);
        }
    }

    /// Adds a row that says that one coefficient is `target`.
    pub fn pull(&mut self, index: usize, target: f64, weight: f64) {
        self.gram[index][index] += weight;
        self.sums[index] += weight * target;
    }

    /// By coordinate descent from `solution`. A coefficient that no row has stays as it is.
    pub fn solve(&self, mut solution: Vec<f64>) -> Vec<f64> {
        for _ in 0..SWEEPS {
            let (mut moved, mut size) = (0.0, 0.0);
            for (index, row) in self.gram.iter().enumerate().filter(|(index, row)| row[*index] > 0.0) {
                let explained: f64 = row.iter().zip(&solution).map(|(cell, coefficient)| cell * coefficient).sum();
                let next = (solution[index] + (self.sums[index] - explained) / row[index]).max(0.0);
                moved += (next - solution[index]).powi(2) * row[index];
                size += next * next * row[index];
                solution[index] = next;
            }
            if moved <= size * 1e-14 {
                break;
            }
        }
        solution
    }
}
