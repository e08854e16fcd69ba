//! INFO's memory section.

use super::Report;
use crate::commands::prelude::*;
use crate::commands::server::memory::Breakdown;
use crate::script::Scripting;

pub fn memory(cx: &Call<'_>, report: &mut Report) {
    let (config, memory) = (&cx.server.config, Breakdown::of(cx));
    report.size("used_memory", memory.used);
    if let Some(resident) = memory.resident {
        report.size("used_memory_rss", resident);
    }
    report.size("used_memory_peak", memory.peak);
    report.field("used_memory_peak_perc", format_args!("{:.2}%", memory.peak_percent()));
    report.field("used_memory_overhead", memory.overhead());
    report.field("used_memory_startup", memory.startup);
    report.field("used_memory_dataset", memory.dataset());
    report.field("used_memory_dataset_perc", format_args!("{:.2}%", memory.dataset_percent()));
    let system = rustix::system::sysinfo();
    report.size("total_system_memory", system.totalram as usize * system.mem_unit as usize);
    scripts(cx, report);
    report.size("maxmemory", config.maxmemory);
    report.field("maxmemory_policy", config.maxmemory_policy.name());
    report.field("allocator_frag_bytes", memory.holes);
    if let Some((ratio, bytes)) = memory.fragmentation() {
        report.decimal("mem_fragmentation_ratio", ratio, 2);
        report.field("mem_fragmentation_bytes", bytes);
    }
    report.field("mem_not_counted_for_evict", cx.server.uncounted_memory(cx.db));
    report.field("mem_replication_backlog", memory.replication);
    report.field("mem_clients_normal", memory.clients);
    report.field("mem_aof_buffer", memory.log);
    report.field("mem_allocator", "slab+jemalloc");
    report.field("active_defrag_running", u8::from(cx.server.defrag.is_running()));
    report.field("lazyfree_pending_objects", cx.db.ledger.reaper.pending());
    report.field("lazyfreed_objects", cx.db.ledger.reaper.freed());
}

fn scripts(cx: &Call<'_>, report: &mut Report) {
    let scripting = Scripting::of(cx.server);
    let (cache, catalog) = (scripting.cache(), scripting.catalog(cx));
    let libraries: usize = catalog.libraries().map(|library| library.source.len()).sum();
    report.size("used_memory_lua", cache.lua_memory());
    report.field("used_memory_vm_eval", cache.lua_memory());
    report.field("used_memory_scripts_eval", cache.source_bytes());
    report.field("number_of_cached_scripts", cache.count());
    report.field("number_of_functions", catalog.function_count());
    report.field("number_of_libraries", catalog.libraries().len());
    report.field("used_memory_vm_functions", catalog.lua_memory());
    report.size("used_memory_vm_total", cache.lua_memory() + catalog.lua_memory());
    report.field("used_memory_functions", libraries);
    report.size("used_memory_scripts", cache.source_bytes() + libraries);
}
