#include "rpc/head_server.h"

#include <gmock/gmock.h>
#include <grpcpp/create_channel.h>
#include <gtest/gtest.h>

#include <future>
#include <latch>

#include "files/layout.h"
#include "files/shards.h"
#include "files/trial_lock.h"
#include "os/mailbox.h"
#include "os/private_dir.h"
#include "rpc/file_server.h"
#include "rpc/head_client.h"
#include "rpc/status.h"
#include "rpc/transfer.h"

namespace tune::internal {
namespace {

using ::testing::HasSubstr;

class HeadServerTest : public testing::Test, public HeadServer::Listener {
 protected:
  void SetUp() override {
    for (int port = 20000 + getpid() % 10000; !server_; ++port) {
      cluster_ = Cluster::Create("127.0.0.1:" + std::to_string(port));
      try {
        server_.emplace(dir_.path() / std::to_string(port), cluster_, *this);
      } catch (const Error&) {
        ASSERT_LT(port, 32000);
      }
    }
  }

  void OnJoin(NodeId /*node*/, const wire::Hello& /*hello*/,
              const std::string& /*ip*/) override {}
  void OnMessages(NodeId /*node*/, std::vector<wire::Message> /*messages*/,
                  uint64_t /*count*/) override {}
  void OnStop(const wire::StopRequest& /*request*/) override {}
  std::string OnSteer(const wire::SteerRequest& /*request*/) override {
    return "";
  }
  Tree Find(const wire::TreeRequest& /*request*/) override {
    return ListTree(dir_.path() / "kept");
  }
  Path StagingPath(const wire::TreeRequest& /*request*/) override {
    return dir_.path() / "staging";
  }
  TreeSum Accept(const wire::TreeRequest& /*request*/, const Path& staging,
                 const TreeSum& sum) override {
    std::filesystem::rename(staging, dir_.path() / "kept");
    return sum;
  }

  // Returns the first state that the session reaches.
  std::pair<HeadClient::State, std::string> Join(int protocol,
                                                 bool resumes = false) {
    wire::Hello hello;
    hello.set_protocol(protocol);
    hello.set_session("s");
    hello.set_resumes(resumes);
    client_.emplace(cluster_, hello, Channel::Handlers{[](auto&&...) {}},
                    [this](HeadClient::State state, const std::string& reason) {
                      states_.Post({state, reason});
                    });
    return states_.Take().front();
  }

  // Sends one file under a name of the caller's choice.
  grpc::Status PutNamed(const std::string& name) {
    const auto stub = Dial(cluster_);
    grpc::ClientContext context;
    const auto call = stub->Put(&context);
    wire::Chunk chunk;
    chunk.mutable_request()->set_session("s");
    call->Write(chunk);
    chunk.mutable_entry()->set_path(name);
    call->Write(chunk);
    call->WritesDone();
    return call->Finish();
  }

  PrivateDir dir_;
  Cluster cluster_;
  std::optional<HeadServer> server_;
  Mailbox<std::pair<HeadClient::State, std::string>> states_;
  std::optional<HeadClient> client_;
};

TEST_F(HeadServerTest, AnotherProtocolVersionIsRefusedWithBothVersions) {
  const auto [state, reason] = Join(99);
  EXPECT_EQ(state, HeadClient::State::kRefused);
  EXPECT_THAT(reason, HasSubstr("version " + std::to_string(kWireProtocol) +
                                " and this worker 99"));
}

TEST_F(HeadServerTest, ASessionOfAnotherHeadIsNotResumed) {
  EXPECT_EQ(Join(kWireProtocol, true).first,
            HeadClient::State::kSessionUnknown);
}

TEST_F(HeadServerTest, ATreeGoesThereAndBackUnchanged) {
  Join(kWireProtocol);
  const Path tree = dir_.path() / "tree";
  MakeDirs(tree / "empty folder");
  AppendToFile(tree / "empty", "");
  constexpr size_t kManyChunks = 20000000;
  AppendToFile(tree / "large", std::string(kManyChunks, 'x'));
  wire::TreeRequest request;
  request.set_session("s");
  PutTree(cluster_, request, ListTree(tree), {});
  FetchTree(cluster_, request, dir_.path() / "back", {});
  EXPECT_EQ(SumTree(dir_.path() / "back").digest, SumTree(tree).digest);
}

TEST_F(HeadServerTest, AReceivedNameCannotLeaveItsFolder) {
  Join(kWireProtocol);
  for (const std::string& name :
       {std::string("../outside"), (dir_.path() / "outside").string()}) {
    EXPECT_THAT(PutNamed(name).error_message(),
                HasSubstr("would leave its folder"));
  }
  EXPECT_FALSE(exists(dir_.path() / "outside"));
}

TEST_F(HeadServerTest, ACutTransferAndADismissedNodeLeaveNothing) {
  Join(kWireProtocol);
  EXPECT_THAT(PutNamed("").error_message(), HasSubstr("cut"));
  server_->Dismiss(NodeId{0});
  EXPECT_THAT(PutNamed("").error_message(), HasSubstr("given this worker up"));
  EXPECT_FALSE(exists(dir_.path() / "kept") || exists(dir_.path() / "staging"));
}

// Attempt 1 of a trial uploads to a real FileServer, on a disk that stalls.
class LateUploadTest : public HeadServerTest {
 protected:
  LateUploadTest() {
    MakeDirs(WorkDir(experiment_));
    files_.Add(experiment_, {});
    request_.set_session("s");
    request_.mutable_attempt()->set_number(1);
  }

  TreeSum Accept(const wire::TreeRequest& request, const Path& staging,
                 const TreeSum& sum) override {
    stalled_.count_down();
    disk_is_back_.wait();
    return files_.Accept(request, staging, sum);
  }

  Path FolderWith(const std::string& text) {
    Path folder = WorkDir(experiment_) / text;
    MakeDirs(folder);
    WriteFile(folder / "state", text);
    return folder;
  }

  // Dismisses the node in the middle of its upload, and calls `meanwhile`.
  TreeSum UploadLate(const std::function<void()>& meanwhile) {
    Join(kWireProtocol);
    auto upload = std::async(std::launch::async, [this] {
      return PutTree(cluster_, request_, ListTree(FolderWith("late")), {});
    });
    stalled_.wait();
    server_->Dismiss(NodeId{0});
    meanwhile();
    disk_is_back_.count_down();
    return upload.get();
  }

  const Path experiment_ = dir_.path() / "experiment";
  FileServer files_;
  wire::TreeRequest request_;
  std::latch stalled_{1};
  std::latch disk_is_back_{1};
};

TEST_F(LateUploadTest, ItNeitherHoldsUpDismissalNorReplacesALaterCheckpoint) {
  request_.mutable_checkpoint();
  request_.set_shards(1);
  const TreeSum late = UploadLate([&] {
    const Path folder = FolderWith("later");
    AddShard(folder, experiment_, {{0, 0}, 2, 0, 1, SumTree(folder)});
  });
  EXPECT_EQ(late.digest, "");
  EXPECT_EQ(ReadFile(CheckpointDir(experiment_, {0, 0}) / "state"), "later");
}

TEST_F(LateUploadTest, ItStaysOutOfAFolderThatALaterAttemptHasFetched) {
  request_.mutable_trial_folder();
  UploadLate([&] {
    wire::TreeRequest later = request_;
    later.mutable_attempt()->set_number(2);
    files_.Find(later);
  });
  EXPECT_FALSE(exists(TrialDir(experiment_, 0) / "state"));
}

TEST_F(LateUploadTest, AnotherTrialsLockAndAttemptsDoNotMatter) {
  request_.mutable_trial_folder();
  const TrialLock other(experiment_, 1, 5);
  UploadLate([] {});
  EXPECT_EQ(ReadFile(TrialDir(experiment_, 0) / "state"), "late");
}

TEST_F(HeadServerTest, ACallerWithoutTheClustersKeyIsRefused) {
  EXPECT_NO_THROW(RequestStop(cluster_, {}));
  // It trusts the head, but has no key of its own.
  grpc::ChannelArguments arguments;
  arguments.SetSslTargetNameOverride(kClusterName);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  for (const auto& credentials : {grpc::SslCredentials({cluster_.certificate}),
                                  grpc::InsecureChannelCredentials()}) {
    grpc::ClientContext context;
    wire::Empty reply;
    EXPECT_FALSE(
        wire::Head::NewStub(
            grpc::CreateCustomChannel(cluster_.address, credentials, arguments))
            ->Stop(&context, {}, &reply)
            .ok());
  }
}

}  // namespace
}  // namespace tune::internal
