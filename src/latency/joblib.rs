//! A model as the files that llm-d's own prediction server loads: XGBoost's JSON in a pickle. We never read one.

use anyhow::{Context, bail};
use serde_json::{Value, json};

use super::{estimator::Regressor, features::Metric, forest::Forest, model::Model, tree::Node};
use crate::{api::Objective, base::gzip};

/// The columns of llm-d-latency-predictor 0.9, with its default flags. It refuses a model that has any others.
const SHARED_COLUMNS: &str = "is_queued kv_cache_percentage input_token_length num_request_waiting num_request_running \
                              prefill_tokens_in_flight decode_tokens_in_flight";
const TTFT_COLUMNS: &str = "encoder_matched_size encoder_input_size prefix_cache_score effective_input_tokens prefill_score_bucket pod_type_cat";
const TPOT_COLUMNS: &str = "num_tokens_generated pod_type_cat";
/// XGBoost's parent of a root.
const NO_PARENT: i64 = i32::MAX as i64;

impl Model {
    /// Each file's name and gzipped content.
    pub fn joblib_files(&self) -> anyhow::Result<[(&'static str, Vec<u8>); 2]> {
        Ok([
            ("ttft.joblib", self.joblib(Metric::Ttft, TTFT_COLUMNS)?),
            ("tpot.joblib", self.joblib(Metric::Tpot, TPOT_COLUMNS)?),
        ])
    }

    fn joblib(&self, metric: Metric, own_columns: &str) -> anyhow::Result<Vec<u8>> {
        let estimator = self.estimator(metric).with_context(|| format!("llm-d needs a model of {metric} too"))?;
        let regressor = if self.objective == Objective::Median { &estimator.median } else { &estimator.quantile };
        let Regressor::Trees(forest) = regressor else { bail!("only BoostedTrees can be written for llm-d") };
        let columns: Vec<_> = SHARED_COLUMNS.split_whitespace().chain(own_columns.split_whitespace()).collect();
        let place =
            |feature| columns.iter().position(|column| json!(feature) == *column).context("llm-d lacks a feature");
        let places = estimator.features.iter().map(place).collect::<anyhow::Result<Vec<_>>>()?;
        Ok(gzip::compress(&pickled(&booster(forest, &columns, &places).to_string())))
    }
}

fn booster(forest: &Forest, columns: &[&str], places: &[usize]) -> Value {
    let (trees, width) = (forest.trees.len(), columns.len().to_string());
    let tree = |(id, root)| {
        let mut nodes = Nodes::default();
        nodes.add(root, places);
        let zeros = vec![0; nodes.left.len()];
        let reals = vec![0.0; zeros.len()];
        json!({
            "id": id, "left_children": nodes.left, "right_children": nodes.right, "parents": nodes.parents,
            "split_indices": nodes.features, "split_conditions": nodes.values, "split_type": zeros, "default_left": zeros,
            "base_weights": reals, "loss_changes": reals, "sum_hessian": reals,
            "categories": [], "categories_nodes": [], "categories_segments": [], "categories_sizes": [],
            "tree_param": {"num_deleted": "0", "num_feature": width, "num_nodes": zeros.len().to_string(), "size_leaf_vector": "1"},
        })
    };
    let model = json!({
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": trees.to_string()},
        "iteration_indptr": Vec::from_iter(0..=trees),
        "tree_info": vec![0; trees],
        "trees": Vec::from_iter(forest.trees.iter().enumerate().map(tree)),
    });
    json!({
        "version": [2, 0, 0],
        "learner": {
            "attributes": {}, "feature_names": columns, "feature_types": vec!["float"; columns.len()],
            "gradient_booster": {"name": "gbtree", "model": model},
            "learner_model_param": {
                "base_score": forest.base.exp().to_string(), "boost_from_average": "1", "num_class": "0", "num_feature": width, "num_target": "1",
            },
            // Our leaves add up to a logarithm, and this objective's output is the exponential of their sum.
            "objective": {"name": "reg:gamma", "reg_loss_param": {"scale_pos_weight": "1"}},
        },
    })
}

#[derive(Default)]
struct Nodes {
    left: Vec<i64>,
    right: Vec<i64>,
    parents: Vec<i64>,
    features: Vec<usize>,
    /// A threshold, or a leaf's value.
    values: Vec<f32>,
}

impl Nodes {
    /// Breadth first, since XGBoost takes a right child to follow its left.
    fn add(&mut self, root: &Node, places: &[usize]) {
        let mut queue = std::collections::VecDeque::from([(root, NO_PARENT)]);
        while let Some((node, parent)) = queue.pop_front() {
            let id = self.left.len() as i64;
            let (left, feature, value) = match node {
                Node::Leaf(value) => (None, 0, *value),
                Node::Split(feature, threshold, under, rest) => {
                    queue.extend([(&**under, id), (&**rest, id)]);
                    (Some(id + queue.len() as i64 - 1), places[*feature], *threshold)
                }
            };
            self.left.push(left.unwrap_or(-1));
            self.right.push(left.map_or(-1, |left| left + 1));
            self.parents.push(parent);
            self.features.push(feature);
            self.values.push(value);
        }
    }
}

/// In protocol 3: `XGBRegressor()` with the state `{enable_categorical: True, _Booster: Booster(None, None, bytearray(json))}`.
fn pickled(json: &str) -> Vec<u8> {
    let sized = |opcode: u8, text: &str| [&[opcode][..], &(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    [
        &b"\x80\x03cxgboost.sklearn\nXGBRegressor\n)R}("[..],
        &sized(b'X', "enable_categorical"),
        b"\x88",
        &sized(b'X', "_Booster"),
        b"cxgboost.core\nBooster\nNNcbuiltins\nbytearray\n",
        &sized(b'B', json),
        b"\x85R\x87Rub.",
    ]
    .concat()
}
