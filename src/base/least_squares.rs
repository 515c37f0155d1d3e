//! Least squares with no negative coefficient.

const SWEEPS: usize = 2000;

/// Rows are added one by one, and only their products are kept.
#[derive(Clone)]
pub struct LeastSquares {
    gram: Vec<Vec<f64>>,
    sums: Vec<f64>,
    squared_targets: f64,
}

impl LeastSquares {
    pub fn new(width: usize) -> Self {
        Self { gram: vec![vec![0.0; width]; width], sums: vec![0.0; width], squared_targets: 0.0 }
    }

    pub fn add(&mut self, row: &[f64], target: f64, weight: f64) {
        self.squared_targets += weight * target * target;
        for (index, term) in row.iter().enumerate().filter(|(_, term)| **term != 0.0) {
            self.sums[index] += weight * term * target;
            self.gram[index].iter_mut().zip(row).for_each(|(cell, other)| *cell += weight * term * other);
        }
    }

    /// Adds a row that says that one coefficient is `target`.
    pub fn pull(&mut self, index: usize, target: f64, weight: f64) {
        self.gram[index][index] += weight;
        self.sums[index] += weight * target;
        self.squared_targets += weight * target * target;
    }

    /// With every weight multiplied.
    pub fn times(mut self, factor: f64) -> Self {
        self.gram.iter_mut().flatten().chain(&mut self.sums).for_each(|product| *product *= factor);
        Self { squared_targets: self.squared_targets * factor, ..self }
    }

    /// The weighted sum of the squares of the rows' errors.
    pub fn loss(&self, solution: &[f64]) -> f64 {
        let of = |index: usize| solution[index] * (dot(&self.gram[index], solution) - 2.0 * self.sums[index]);
        (0..solution.len()).map(of).sum::<f64>() + self.squared_targets
    }

    /// By coordinate descent from `solution`. A coefficient that no row has stays as it is.
    pub fn solve(&self, solution: &mut [f64]) {
        for _ in 0..SWEEPS {
            let (mut moved, mut size) = (0.0, 0.0);
            for (index, row) in self.gram.iter().enumerate().filter(|(index, row)| row[*index] > 0.0) {
                let next = (solution[index] + (self.sums[index] - dot(row, solution)) / row[index]).max(0.0);
                moved += (next - solution[index]).powi(2) * row[index];
                size += next * next * row[index];
                solution[index] = next;
            }
            if moved <= size * 1e-14 {
                break;
            }
        }
    }
}

pub fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(one, other)| one * other).sum()
}
