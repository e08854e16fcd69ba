//! INFO's section on replication. Sentinel parses it, so names and order are Redis's.

use super::Report;
use crate::commands::prelude::*;
use crate::engine::replication::{Failover, LinkState, Stage, Upstream};
use crate::replication::Id;

pub fn replication(cx: &Call<'_>, report: &mut Report) {
    let replication = &cx.server.replication;
    let (settings, history) = (&cx.server.config.replication, &replication.history);
    report.field("role", if replication.is_replica() { "slave" } else { "master" });
    replication.upstream.iter().for_each(|upstream| link(cx, upstream, report));

    report.field("connected_slaves", replication.replicas.all().len());
    if let Some(good) = replication.replicas.good_count(settings) {
        report.field("min_slaves_good_slaves", good);
    }
    for (index, replica) in replication.replicas.all().iter().enumerate() {
        let state = match replica.stage {
            Stage::Waiting => "wait_bgsave",
            Stage::Receiving | Stage::Loading => "send_bulk",
            Stage::Online => "online",
        };
        let (host, port) = (&replica.address.host, replica.address.port);
        let (offset, lag) = (replica.applied.unwrap_or(0), replica.last_heard.elapsed().as_secs());
        let line = format!("ip={host},port={port},state={state},offset={offset},lag={lag}");
        report.field(format_args!("slave{index}"), line);
    }
    let failover = match replication.failover {
        None => "no-failover",
        Some(Failover::Waiting(_)) => "waiting-for-sync",
        Some(Failover::Switching) => "failover-in-progress",
    };
    report.field("master_failover_state", failover);
    report.field("master_replid", history.id.to_string());
    report.field("master_replid2", history.previous.map_or(Id::NONE, |(id, _)| id).to_string());
    report.field("master_repl_offset", history.offset);
    report.field("second_repl_offset", history.previous.map_or(-1, |(_, end)| end as i64 + 1));
    let kept = replication.backlog_len() as u64;
    let first = history.backlog.as_ref().map_or(0, |_| history.offset - kept + 1);
    report.field("repl_backlog_active", u8::from(history.backlog.is_some()));
    report.field("repl_backlog_size", settings.backlog_size);
    report.field("repl_backlog_first_byte_offset", first);
    report.field("repl_backlog_histlen", kept);
}

fn link(cx: &Call<'_>, upstream: &Upstream, report: &mut Report) {
    let (settings, is_up) = (&cx.server.config.replication, upstream.state == LinkState::Up);
    let silence = upstream
        .link
        .as_ref()
        .map_or(-1, |link| cx.db.now().since(link.last_heard()).as_secs() as i64);
    report.field("master_host", upstream.primary.host.as_str());
    report.field("master_port", upstream.primary.port);
    report.field("master_link_status", if is_up { "up" } else { "down" });
    report.field("master_last_io_seconds_ago", if is_up { silence } else { -1 });
    report.field("master_sync_in_progress", u8::from(upstream.state == LinkState::Syncing));
    report.field("slave_repl_offset", cx.server.replication.history.offset);
    if let Some(link) = upstream.link.as_ref().filter(|_| upstream.state == LinkState::Syncing) {
        report.field("master_sync_read_bytes", link.received_bytes());
        report.field("master_sync_last_io_seconds_ago", silence);
    }
    if !is_up {
        let down = upstream.down_since.map_or(-1, |since| since.elapsed().as_secs() as i64);
        report.field("master_link_down_since_seconds", down);
    }
    if let Some(error) = &upstream.error {
        report.field("master_link_error", error.escape_debug().to_string());
    }
    report.field("slave_priority", settings.priority);
    report.field("slave_read_only", u8::from(settings.read_only));
    report.field("replica_announced", u8::from(settings.announced));
}
