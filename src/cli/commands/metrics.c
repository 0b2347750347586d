// waystation metrics: the names that --metrics and --fail-above take.
#include "profile/metrics.h"

#include "cli/cli.h"
#include "cli/commands/operands.h"
#include "report/table.h"

int metrics_list(const char *names) {
    MetricList list = {.derives = true};
    Error error;
    if (!options_choose_metrics(&(TextList){{names}, 1}, "all", &list, &error))
        return cli_fail(&error);
    Table table = {.align = "ll"};
    table_add(&table, "Metric", "Unit");
    for (size_t i = 0; i < list.count; i++) {
        const Metric metric = metric_at(&list, list.items[i]);
        table_add(&table, metric.name, metric.unit);
    }
    return table_print(&table, stdout) ? STATUS_OK : cli_fail_no_memory();
}

int metrics_main(int argc, char **argv) {
    const Syntax syntax = {
        .usage = "metrics [NAMES]",
        .about =
            "Lists the metrics and their units: all, or those that --metrics NAMES would choose.\n",
    };
    int status = STATUS_OK;
    const int operands = options_parse(&syntax, argc, argv, &status);
    if (operands < 0) return status;
    if (operands > 1) return cli_misuse("metrics", "join the names with commas");
    return metrics_list(operands ? argv[0] : "all");
}
