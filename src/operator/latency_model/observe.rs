//! Reads all that a decision about a model rests on, live from the API server.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Client, ResourceExt, api::ListParams, core::PartialObjectMeta};

use super::{
    calibration::CALIBRATION_LABEL,
    names::{config_map_name, picker_samples_name},
    publication::{VERSION_LABEL, publication},
    round::RoundRun,
    runs::{self, Runs},
    seen::{Destination, Seen, Server, Serving, Training},
    sources,
};
use crate::{
    api::{BenchmarkRun, LatencyModel},
    latency::{MODEL_FILE, splits_requests},
    operator::{
        benchmark_run,
        job::JobState,
        owned_objects::{Leftover, OwnedObjects},
        target,
    },
    plan::calibration::{RoundLoad, ServerLimits},
    pod::{
        ConfigMapValue, Drift, JobNames, Runs as StoredRuns, SampleSource, TrainingOrder, TrainingResult,
        WITHHELD_ANNOTATION, mismatches_in, newest_sample,
    },
};

pub async fn observe(model: &LatencyModel, owned: &OwnedObjects, client: &Client) -> anyhow::Result<Seen> {
    let status = model.status.clone().unwrap_or_default();
    let calibration = status.calibration.filter(|_| model.spec.sources.calibration.is_some());
    let Runs { own, selected: mut runs } = runs::fetch(model, owned).await?;
    let is_latest = |run: &BenchmarkRun| run.labels().get(CALIBRATION_LABEL) == calibration.as_ref().map(|it| &it.id);
    let (latest, old): (Vec<_>, Vec<_>) = own.into_iter().partition(is_latest);
    let is_complete = calibration.is_some_and(|calibration| calibration.complete);
    let rounds = rounds(latest.clone(), is_complete, owned).await?;
    runs.extend(latest.into_iter().filter(|_| is_complete));

    let subject = status.subject.unwrap_or_default();
    let target = find_target(model, subject.first_environment.as_ref(), owned, client).await?;
    let (known, environment, mixed_roles) = match &target {
        Some(Ok(server)) => (server.id.clone(), server.environment.clone(), &server.mixed_roles[..]),
        Some(Err(_)) if subject.server.is_some() => (subject.server, None, &subject.mixed_roles[..]),
        _ => (None, sources::newest_environment(&runs), &[][..]),
    };
    let first_environment = subject.first_environment.or(environment);
    let from_runs = match mixed_roles {
        [] => sources::choose(&runs, known.as_ref(), first_environment.as_ref()),
        // An older run does not know its pods' roles.
        _ => Err("the target's pods split requests by role".into()),
    };
    let run_of_mixed_roles =
        runs.iter().find(|run| target.is_none() && sources::has_mixed_roles(run)).map(ResourceExt::name_any);

    let picker = picker_samples(model, owned).await?;
    let sources = sources::combine(model, other_sources(model, picker.as_ref(), owned).await?, from_runs);

    let (mut training, mut leftovers) = (None, Vec::new());
    for (job, children) in owned.by_job().await? {
        match read_training(owned, JobNames(job), &children).await? {
            Some(found) if training.is_none() => training = Some(found),
            _ => leftovers.extend(children),
        }
    }

    let trained_on = training.as_ref().map_or(&[][..], |training| &training.order.sources);
    let of_newest_run = sources.as_ref().ok().filter(|sources| !sources::is_of_a_replaced_server(sources, trained_on));
    let server = known.or_else(|| of_newest_run?.last()?.server.clone());

    let destination = match owned.api::<ConfigMap>().get_opt(&config_map_name(model)).await? {
        Some(config_map) if !owned.owns(&config_map) => Destination::Foreign,
        Some(config_map) if config_map.binary_data.iter().any(|data| data.contains_key(MODEL_FILE)) => {
            let is_withheld = config_map.annotations().contains_key(WITHHELD_ANNOTATION);
            publication(&config_map)
                .map_or(Destination::Empty, |publication| Destination::Holds { publication, is_withheld })
        }
        _ => Destination::Empty,
    };
    let versions = owned.api::<ConfigMap>().list_metadata(&ListParams::default().labels(VERSION_LABEL)).await?;
    let kept =
        versions.iter().filter(|kept| owned.owns(*kept)).filter_map(publication).map(|it| (it.version, it)).collect();
    Ok(Seen {
        sources,
        training,
        leftovers,
        destination,
        kept,
        target,
        server,
        first_environment,
        rounds,
        old_rounds: old.iter().map(ResourceExt::name_any).collect(),
        serving: Serving::NotAsked,
        predictor_url: None,
        run_of_mixed_roles,
        mismatches: picker.iter().flat_map(mismatches_in).collect(),
    })
}

async fn find_target(
    model: &LatencyModel,
    first_environment: Option<&String>,
    owned: &OwnedObjects,
    client: &Client,
) -> anyhow::Result<Option<Result<Server, String>>> {
    let Some(target) = &model.spec.target else { return Ok(None) };
    let spec = RoundLoad::none().into_spec(target, &model.spec);
    let server = |target::Resolved { access, snapshot, .. }| {
        let status = snapshot.status;
        let is_hidden = target.service.is_some() && status.fingerprint.is_none();
        Server {
            id: sources::server_id(&status, first_environment),
            environment: status.environment,
            mixed_roles: Some(status.roles).filter(|roles| splits_requests(roles)).unwrap_or_default(),
            endpoints: if is_hidden { 0 } else { access.endpoints.len().max(access.pods.len()) },
        }
    };
    Ok(Some(
        target::resolve(client, &owned.owner.namespace, &spec)
            .await?
            .map(server)
            .map_err(|obstacle| obstacle.to_string()),
    ))
}

async fn rounds(mut runs: Vec<BenchmarkRun>, is_complete: bool, owned: &OwnedObjects) -> anyhow::Result<Vec<RoundRun>> {
    runs.sort_by_key(|run| (run.name_any().len(), run.name_any()));
    let mut rounds: Vec<_> = runs.into_iter().map(|run| RoundRun { run, limits: ServerLimits::default() }).collect();
    if !is_complete && rounds.iter().all(|round| round.duration().is_some()) {
        for round in rounds.iter_mut().rev() {
            let stored = owned.api::<ConfigMap>().get_opt(&benchmark_run::names(&round.run).samples(0)).await?;
            if let Some(stored) = stored.and_then(|stored| StoredRuns::read(&stored).ok()?) {
                round.limits = stored.limits;
                break;
            }
        }
    }
    Ok(rounds)
}

/// The ConfigMap that the predictor fills. It cannot make it, so one that is gone is made again here.
async fn picker_samples(
    model: &LatencyModel,
    owned: &OwnedObjects,
) -> anyhow::Result<Option<PartialObjectMeta<ConfigMap>>> {
    if model.spec.sources.endpoint_picker.is_none() {
        return Ok(None);
    }
    let name = picker_samples_name(model);
    let stored = owned.api::<ConfigMap>().get_metadata_opt(&name).await?;
    if stored.is_none() {
        owned.create(&owned.owner.config_map(name, None)).await?;
    }
    Ok(stored)
}

/// Files and the endpoint picker, or the file that is missing.
async fn other_sources(
    model: &LatencyModel,
    picker_samples: Option<&PartialObjectMeta<ConfigMap>>,
    owned: &OwnedObjects,
) -> anyhow::Result<Result<Vec<SampleSource>, String>> {
    let (api, mut sources) = (owned.api::<ConfigMap>(), Vec::new());
    for (index, file) in model.spec.sources.files.iter().enumerate() {
        let mut source =
            SampleSource { title: format!("files[{index}]"), file: Some(file.clone()), ..SampleSource::default() };
        if let Some(key) = &file.config_map {
            let Some(found) = api.get_metadata_opt(&key.name).await? else {
                return Ok(Err(format!("spec.sources.files[{index}]: ConfigMap {} does not exist", key.name)));
            };
            source.resource_version = found.resource_version();
        }
        sources.push(source);
    }
    if let Some(stored) = picker_samples {
        let (title, config_maps) = ("the endpoint picker".into(), vec![stored.name_any()]);
        let picker = SampleSource {
            title,
            config_maps,
            measured_at: newest_sample(stored),
            is_picker: true,
            ..SampleSource::default()
        };
        sources.extend(Some(picker).filter(|picker| picker.measured_at.is_some()));
    }
    Ok(Ok(sources))
}

/// `None` for one that is damaged or half removed. Training can be repeated, so it is simply cleared away.
async fn read_training(
    owned: &OwnedObjects,
    names: JobNames,
    children: &[Leftover],
) -> anyhow::Result<Option<Training>> {
    // The Job is read first: a trainer writes its result before it exits, so the result is never missed.
    let job = JobState::observe(owned, &names).await?;
    let api = owned.api::<ConfigMap>();
    let Some(Ok(Some(order))) = api.get_opt(&names.orders()).await?.as_ref().map(TrainingOrder::get) else {
        return Ok(None);
    };
    let read = |stored: ConfigMap| anyhow::Ok((TrainingResult::get(&stored)?, Drift::get(&stored)?));
    let (result, drift) = match api.get_opt(&names.result(0)).await?.map(read) {
        Some(Ok(values)) => values,
        // A launch that was cut short, which is taken up again.
        None if job == JobState::Missing => (None, None),
        _ => return Ok(None),
    };
    Ok(Some(Training { names, order, job, result, drift, children: children.to_vec() }))
}
