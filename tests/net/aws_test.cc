#include "net/aws.h"

#include <gtest/gtest.h>

#include <string>

#include "base/text.h"
#include "os/private_dir.h"

namespace tune::internal {
namespace {

class AwsFilesTest : public ::testing::Test {
 protected:
  AwsAccess Find(const std::string& credentials, const std::string& config,
                 const std::string& profile = "",
                 const std::string& default_profile = "") {
    MakeDirs(home_.path() / ".aws");
    WriteFile(home_.path() / ".aws/credentials", credentials);
    WriteFile(home_.path() / ".aws/config", config);
    return AwsAccess::Find({{"HOME", home_.path()},
                            {"AWS_PROFILE", profile},
                            {"AWS_DEFAULT_PROFILE", default_profile}});
  }

 private:
  PrivateDir home_;
};

constexpr const char* kDefaultKeys =
    "[default]\naws_access_key_id = id\naws_secret_access_key = secret\n";

TEST_F(AwsFilesTest, TheKeysOfANestedBlockAreNotTheProfiles) {
  const AwsAccess access = Find(kDefaultKeys, R"([default]
region = eu-west-3
s3 =
    max_concurrent_requests = 20
    # A comment does not end it.
    region = nested
	endpoint_url = http://nested
s3api=
  endpoint_url = http://nested-too
ca_bundle = /etc/my ca.pem
)");
  EXPECT_EQ(access.region, "eu-west-3");
  EXPECT_EQ(access.endpoint, "");
  EXPECT_EQ(access.ca_bundle, "/etc/my ca.pem");
}

TEST_F(AwsFilesTest, CommentsLineEndsAndLetterCaseDoNotMatter) {
  const AwsAccess access = Find(
      "# Mine.\r\n[ default ] ; the usual one\r\n"
      "AWS_ACCESS_KEY_ID=id\r\n;aws_access_key_id = old\r\n\r\n"
      "aws_secret_access_key\t=  a/b+c#d;e== \r\n#aws_secret_access_key = old",
      "[default]\r\ns3 =\r\n  region = nested\r\nendpoint_url = http://a:9000");
  EXPECT_EQ(access.key_id, "id");
  EXPECT_EQ(access.secret, "a/b+c#d;e==");
  EXPECT_EQ(access.region, "us-east-1");
  EXPECT_EQ(access.endpoint, "http://a:9000");
}

TEST_F(AwsFilesTest, AProfileMayBeIndentedAsAWhole) {
  const AwsAccess access = Find(
      "[default]\n  aws_access_key_id = id\n  aws_secret_access_key = a=b\n",
      "");
  EXPECT_EQ(access.key_id, "id");
  EXPECT_EQ(access.secret, "a=b");
}

TEST_F(AwsFilesTest, OnlyTheChosenProfileCountsWhateverTheOthersHold) {
  const AwsAccess access =
      Find(std::string(kDefaultKeys) +
               "[a.b]\naws_access_key_id = mine\naws_secret_access_key = too\n"
               "[axb]\naws_access_key_id = other\nno INI at all\n[axb]\n",
           "[a.b]\nca_bundle = wrong\n[profile a.b]\nregion = right\n"
           "[sso-session a.b]\nregion = wrong\n[default]\nregion = wrong\n",
           "a.b");
  EXPECT_EQ(access.key_id, "mine");
  EXPECT_EQ(access.region, "right");
  EXPECT_EQ(access.ca_bundle, "");
}

TEST_F(AwsFilesTest, LongNamesAndLongTokensStayWhole) {
  const std::string name(80, 'n');
  const std::string token = std::string(5000, 't') + "==";
  const AwsAccess access =
      Find("[" + name + "1]\naws_session_token = " + token +
               "\naws_access_key_id = one\naws_secret_access_key = s\n[" +
               name + "2]\naws_access_key_id = two\n",
           "", name + "1");
  EXPECT_EQ(access.key_id, "one");
  EXPECT_EQ(access.session_token, token);
}

TEST_F(AwsFilesTest, CredentialsComeBeforeConfigAndTheLastValueStands) {
  const AwsAccess access =
      Find(kDefaultKeys,
           "[default]\naws_access_key_id = no\nregion = old\nregion = new\n");
  EXPECT_EQ(access.key_id, "id");
  EXPECT_EQ(access.region, "new");
}

TEST_F(AwsFilesTest, AMissingProfileIsAnError) {
  EXPECT_THROW(Find(kDefaultKeys, "", "work"), NoCredentialsError);
}

TEST_F(AwsFilesTest, TheOlderVariableNamesAProfileToo) {
  const std::string both =
      std::string(kDefaultKeys) +
      "[old]\naws_access_key_id = old\naws_secret_access_key = s\n";
  EXPECT_EQ(Find(both, "", "", "old").key_id, "old");
  EXPECT_EQ(Find(both, "", "default", "old").key_id, "id");
}

// The signatures are those of the examples in S3's API reference.
TEST(AwsTest, SignsAsTheReferenceDoes) {
  const AwsAccess access{.key_id = "id",
                         .secret = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
                         .region = "us-east-1"};
  const auto sign = [&](const std::string& rest, const Strings& headers = {}) {
    HttpRequest request{.url = "https://examplebucket.s3.amazonaws.com" + rest,
                        .headers = headers};
    access.Sign(
        request, 1369353600,
        "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
    return request.headers.back();
  };
  EXPECT_EQ(
      sign("/test.txt", {"Range:  bytes=0-9 "}),
      "Authorization: AWS4-HMAC-SHA256 "
      "Credential=id/20130524/us-east-1/s3/aws4_request, "
      "SignedHeaders=host;range;x-amz-content-sha256;x-amz-date, Signature="
      "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
  EXPECT_TRUE(sign("/?prefix=J&max-keys=2")
                  .ends_with("34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670"
                             "ed5711ef69dc6f7"));
  EXPECT_TRUE(sign("/?lifecycle")
                  .ends_with("fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7"
                             "a200a0136783543"));
}

TEST(AwsTest, AddressesABucketAsItsServerExpects) {
  AwsAccess access{.region = "eu-west-3"};
  EXPECT_EQ(access.BucketUrl("a"), "https://a.s3.eu-west-3.amazonaws.com");
  EXPECT_EQ(access.BucketUrl("a.b"), "https://s3.eu-west-3.amazonaws.com/a.b");
  access.endpoint = "http://localhost:9000/";
  EXPECT_EQ(access.BucketUrl("a"), "http://localhost:9000/a");
}

}  // namespace
}  // namespace tune::internal
