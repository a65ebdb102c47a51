#include "worker/store_client.h"

#include <fmt/format.h>

#include "files/checkpoints.h"
#include "files/layout.h"
#include "os/machine.h"
#include "rpc/status.h"
#include "rpc/transfer.h"

namespace tune::internal {
namespace {

// Where the head can step in, a failing store is not worth waiting for.
constexpr double kBriefRetrySeconds = 1;

UploadItem ItemOf(const wire::Checkpoint& checkpoint) {
  return UploadItem::Of({checkpoint.trial(), checkpoint.index()},
                        checkpoint.digest());
}

wire::TreeRequest ReceiptFor(const wire::TreeRequest& request) {
  wire::TreeRequest receipt = request;
  *receipt.mutable_receipt()->mutable_checkpoint() = request.checkpoint();
  return receipt;
}

wire::TreeRequest ReceiptFor(const wire::TreeRequest& request,
                             const TreeSum& sum) {
  wire::TreeRequest receipt = ReceiptFor(request);
  receipt.mutable_receipt()->mutable_checkpoint()->set_digest(sum.digest);
  receipt.mutable_receipt()->mutable_checkpoint()->set_bytes(sum.bytes);
  return receipt;
}

void UseStore(const StoreSetting& setting, const char* action,
              const std::function<void(Store&)>& use) {
  try {
    use(*MakeStore(setting));
  } catch (const DamagedError&) {
    throw;
  } catch (const std::exception& error) {
    if (setting.stop.stop_requested()) throw;
    throw HeadStorageError(fmt::format("{} cannot {} {}: {}", Hostname(),
                                       action, setting.upload.prefix,
                                       error.what()));
  }
}

StoreKey PutCheckpoint(const StoreSetting& setting, const UploadItem& item,
                       const Tree& tree) {
  StoreKey key = item.NewKey();
  UseStore(setting, "upload to", [&](Store& store) { store.Put(tree, key); });
  return key;
}

}  // namespace

void DownloadIfOnlyStored(const wire::Experiment& experiment,
                          const wire::Checkpoint& checkpoint,
                          const std::stop_token& stop) {
  const Path dir = experiment.dir();
  if (experiment.upload().empty() ||
      exists(CheckpointDir(dir, {checkpoint.trial(), checkpoint.index()}))) {
    return;
  }
  const auto key = Receipts(dir).Find(ItemOf(checkpoint));
  if (!key) return;
  const Upload upload = Upload::Deserialize(experiment.upload());
  UseStore({upload, WorkDir(dir), upload.timeout_s, stop}, "download from",
           [&](Store& store) {
             RecallCheckpoint(store, *key, ItemOf(checkpoint), dir);
           });
}

void UploadIfAwaited(const wire::Experiment& experiment, CheckpointId id,
                     const TreeSum& sum, const std::stop_token& stop) {
  if (experiment.upload().empty()) return;
  const Upload upload = Upload::Deserialize(experiment.upload());
  if (!upload.wait_for_upload) return;
  const Path dir = experiment.dir();
  const UploadItem item = UploadItem::Of(id, sum.digest);
  Receipts(dir).Add(
      item, PutCheckpoint({upload, WorkDir(dir), upload.timeout_s, stop}, item,
                          ListTree(CheckpointDir(dir, id))));
}

TreeSum StoreClient::Save(const wire::Experiment& experiment,
                          const wire::TreeRequest& request, const Tree& tree,
                          const std::stop_token& stop) {
  if (experiment.upload().empty()) return PutTree(head_, request, tree, stop);
  const Upload upload = Upload::Deserialize(experiment.upload());
  if (request.shards() > 1) return SaveShard(upload, request, tree, stop);
  TreeSum sum = upload.sync_to_head ? PutTree(head_, request, tree, stop)
                                    : SumTree(tree.root, stop);
  wire::TreeRequest receipt = ReceiptFor(request, sum);
  if (upload.sync_to_head && !upload.wait_for_upload) {
    UploadLater(upload, receipt, tree, stop);
    return sum;
  }
  try {
    const StoreSetting setting{
        upload, scratch_,
        upload.wait_for_upload ? upload.timeout_s : kBriefRetrySeconds, stop};
    receipt.mutable_receipt()->set_key(
        PutCheckpoint(setting, ItemOf(receipt.receipt().checkpoint()), tree)
            .text());
  } catch (const HeadStorageError& error) {
    if (upload.wait_for_upload) throw;
    PutTree(head_, request, tree, stop);
    receipt.mutable_receipt()->set_failure(error.what());
  }
  PutTree(head_, receipt, {}, stop);
  return sum;
}

// Shards are joined on the head, which has the only whole copy to upload.
TreeSum StoreClient::SaveShard(const Upload& upload,
                               const wire::TreeRequest& request,
                               const Tree& tree, const std::stop_token& stop) {
  TreeSum whole = PutTree(head_, request, tree, stop);
  if (!upload.wait_for_upload || whole.digest.empty()) return whole;
  const Path copy = FreshPath(scratch_);
  FetchTree(head_, request, copy, stop);
  wire::TreeRequest receipt = ReceiptFor(request, whole);
  receipt.mutable_receipt()->set_key(
      PutCheckpoint({upload, scratch_, upload.timeout_s, stop},
                    ItemOf(receipt.receipt().checkpoint()), ListTree(copy))
          .text());
  RemoveTree(copy);
  PutTree(head_, receipt, {}, stop);
  return whole;
}

// What this leaves undone, the head uploads from its own copy.
void StoreClient::UploadLater(const Upload& upload,
                              const wire::TreeRequest& receipt,
                              const Tree& tree, const std::stop_token& stop) {
  constexpr int kLongestBacklog = 4;
  if (tree.has_links || backlog_ >= kLongestBacklog) return;
  const Path copy = FreshPath(scratch_);
  MirrorTree(tree, copy);
  PutTree(head_, receipt, {}, stop);
  ++backlog_;
  const StoreSetting setting{upload, scratch_, kBriefRetrySeconds,
                             stop_.get_token()};
  const std::lock_guard lock(posting_);
  background_.Post([this, setting, copy, receipt = receipt]() mutable {
    wire::Receipt& outcome = *receipt.mutable_receipt();
    try {
      if (setting.stop.stop_requested()) return;
      outcome.set_key(
          PutCheckpoint(setting, ItemOf(outcome.checkpoint()), ListTree(copy))
              .text());
    } catch (const std::exception& error) {
      outcome.set_failure(error.what());
    }
    RemoveTree(copy);
    --backlog_;
    try {
      PutTree(head_, receipt, {}, setting.stop);
    } catch (const std::exception&) {
      // The promise lapses.
    }
  });
}

bool StoreClient::Fetch(const wire::Experiment& experiment,
                        const wire::TreeRequest& request, const Path& root,
                        const std::stop_token& stop) {
  if (experiment.upload().empty()) return false;
  const Path file = FreshPath(scratch_);
  FetchTree(head_, ReceiptFor(request), file, stop);
  const auto key = TryReadFile(file);
  RemoveTree(file);
  if (!key) return false;
  const Upload upload = Upload::Deserialize(experiment.upload());
  UseStore({upload, scratch_, upload.timeout_s, stop}, "download from",
           [&](Store& store) {
             FetchCheckpoint(store, StoreKey(*key),
                             ItemOf(request.checkpoint()), root);
           });
  return true;
}

}  // namespace tune::internal
