//! The little linear algebra that the ridge regressions need.

pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// The mean, and the population's standard deviation.
pub fn mean_and_deviation(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt())
}

pub fn gram(columns: &[Vec<f64>]) -> Vec<Vec<f64>> {
    columns.iter().map(|one| columns.iter().map(|other| dot(one, other)).collect()).collect()
}

/// By Gauss-Jordan elimination, which for a positive definite matrix needs no pivoting.
pub fn penalised_inverse(gram: &[Vec<f64>], penalty: f64) -> Vec<Vec<f64>> {
    let mut matrix = gram.to_vec();
    (0..gram.len()).for_each(|index| matrix[index][index] += penalty);
    for pivot in 0..gram.len() {
        // Rounding can take columns that are equal below the least that their pivot can be.
        let divisor = std::mem::replace(&mut matrix[pivot][pivot], 1.0).max(penalty);
        let scaled: Vec<_> = matrix[pivot].iter().map(|cell| cell / divisor).collect();
        for row in &mut matrix {
            let factor = std::mem::take(&mut row[pivot]);
            row.iter_mut().zip(&scaled).for_each(|(cell, scaled)| *cell -= factor * scaled);
        }
        matrix[pivot] = scaled;
    }
    matrix
}
