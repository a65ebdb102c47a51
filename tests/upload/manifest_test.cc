#include "upload/manifest.h"

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "base/random.h"
#include "files/layout.h"
#include "os/private_dir.h"

namespace tune::internal {
namespace {

std::map<std::string, std::string> Texts(const ItemKeys& keys) {
  std::map<std::string, std::string> texts;
  for (const auto& [item, key] : keys) texts[item.Name()] = key.text();
  return texts;
}

TEST(ManifestTest, TheFileIsWholeAfterAnyChanges) {
  const PrivateDir snapshot;
  Manifest manifest;
  ItemKeys expected;
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    manifest.Write(snapshot.path());
    ASSERT_EQ(Texts(Manifest::Read(snapshot.path())), Texts(expected));
    // On both sides of the ends of pages.
    const auto trial =
        static_cast<TrialId>(256 * random.Below(3) + 255 * random.Below(2));
    for (const auto& [item, key] : manifest.OfTrial(trial))
      expected.erase(item);
    ItemKeys keys;
    for (const UploadItem& item : {UploadItem::FilesOf(trial, round),
                                   UploadItem::Of({trial, 0}, "ab")}) {
      if (random.Unit() < 0.4) keys.emplace(item, item.NewKey());
    }
    expected.insert(keys.begin(), keys.end());
    manifest.SetTrial(trial, keys);
  }
}

TEST(ManifestTest, NamesAKeyAndNotAnotherForTheSameItem) {
  const UploadItem item = UploadItem::FilesOf(123456, 1);
  const StoreKey key = item.NewKey();
  Manifest manifest;
  manifest.SetTrial(item.trial, {{item, key}});
  EXPECT_TRUE(manifest.Names(key));
  EXPECT_FALSE(manifest.Names(item.NewKey()));
  manifest.SetTrial(item.trial, {});
  EXPECT_FALSE(manifest.Names(key));
}

TEST(ReceiptsTest, TheFirstStandsAndEachIsNewOnce) {
  const PrivateDir experiment;
  MakeDirs(WorkDir(experiment.path()));
  const UploadItem item = UploadItem::Of({3, 4}, "ab");
  const StoreKey key = item.NewKey();
  Receipts(experiment.path()).Add(item, key);
  const Receipts receipts(experiment.path());
  EXPECT_EQ(receipts.TakeNew(), std::vector{item});
  EXPECT_TRUE(receipts.TakeNew().empty());
  receipts.Add(item, item.NewKey());
  EXPECT_EQ(receipts.Find(item)->text(), key.text());
  EXPECT_EQ(receipts.List(), std::vector{item});
}

}  // namespace
}  // namespace tune::internal
