"""Prints what TensorBoard's own server says of the runs under a folder."""

import json
import sys

from tensorboard import context
from tensorboard.backend.event_processing import data_provider, plugin_event_multiplexer
from tensorboard.plugins import base_plugin
from tensorboard.plugins.hparams import api_pb2, backend_context, list_session_groups
from tensorboard.plugins.scalar import scalars_plugin

events = plugin_event_multiplexer.EventMultiplexer(tensor_size_guidance={"scalars": 0})
events.AddRunsFromDirectory(sys.argv[1]).Reload()
board = base_plugin.TBContext(
    data_provider=data_provider.MultiplexerDataProvider(events, sys.argv[1])
)
request = context.RequestContext()
scalars = scalars_plugin.ScalarsPlugin(board)
runs = {
    run: {
        "scalars": {
            tag: [point[1:] for point in scalars.scalars_impl(request, tag, run, "", "json")[0]]
            for tag in tags
        }
    }
    for run, tags in scalars.index_impl(request, "").items()
}
query = api_pb2.ListSessionGroupsRequest(slice_size=100, allowed_statuses=api_pb2.Status.values())
table = list_session_groups.Handler(request, backend_context.Context(board), "", query).run()
for group in table.session_groups:
    runs[group.name]["hparams"] = {
        name: getattr(value, value.WhichOneof("kind")) for name, value in group.hparams.items()
    }
    runs[group.name]["table"] = {metric.name.tag: metric.value for metric in group.metric_values}
print(json.dumps(runs))
