"""Broad subjects, as names for topics whose questions never say what they have in common."""

_LANGUAGES = ("en", "zh", "ja")
_SUBJECTS = """Agriculture 农业 農業; Animals 动物 動物; Architecture 建筑 建築; Art 艺术 芸術
Artificial Intelligence 人工智能 人工知能; Astronomy 天文学 天文学; Aviation 航空 航空
Banking 银行业 銀行; Biology 生物学 生物学; Books 图书 本; Business 商业 ビジネス; Cars 汽车 自動車
Celebrities 名人 有名人; Chemistry 化学 化学; Climate 气候 気候; Commodities 大宗商品 商品市場
Communication 通信 通信; Computers 计算机 コンピューター; Cooking 烹饪 料理; Courts 法院 裁判
Crime 犯罪 犯罪; Cryptocurrency 加密货币 暗号資産; Culture 文化 文化
Cybersecurity 网络安全 サイバーセキュリティ; Diplomacy 外交 外交; Diseases 疾病 病気; Drinks 饮品 飲み物
Economy 经济 経済; Education 教育 教育; Elections 选举 選挙; Electronics 电子 電子機器
Employment 就业 雇用; Energy 能源 エネルギー; Entertainment 娱乐 エンターテインメント
Environment 环境 環境; Family 家庭 家族; Fashion 时尚 ファッション; Films 电影 映画; Finance 金融 金融
Food 食品 食べ物; Gardening 园艺 園芸; Geography 地理 地理; Geology 地质 地質; Government 政府 政府
Health 健康 健康; History 历史 歴史; Housing 住房 住宅; Human Rights 人权 人権; Immigration 移民 移民
Internet 互联网 インターネット; Language 语言 言語; Law 法律 法律; Manufacturing 制造业 製造業
Mathematics 数学 数学; Mechanics 机械 機械; Media 媒体 メディア; Medicine 医学 医学; Military 军事 軍事
Monetary Policy 货币政策 金融政策; Music 音乐 音楽; Natural Disasters 自然灾害 自然災害
Nature 自然 自然; Oceans 海洋 海洋; Outdoor Activities 户外活动 アウトドア; Philosophy 哲学 哲学
Physics 物理 物理学; Politics 政治 政治; Programming 编程 プログラミング; Protests 抗议 抗議運動
Psychology 心理学 心理学; Relationships 人际关系 人間関係; Religion 宗教 宗教; Retail 零售 小売
Science 科学 科学; Social Media 社交媒体 SNS; Software 软件 ソフトウェア; Space 太空 宇宙
Sports 体育 スポーツ; Stock Market 股市 株式市場; Taxes 税收 税金; Technology 科技 テクノロジー
Television 电视 テレビ; Terrorism 恐怖主义 テロ; Trade 贸易 貿易; Transport 交通 交通; Travel 旅行 旅行
Video Games 电子游戏 ビデオゲーム; War 战争 戦争; Weather 天气 天気"""


def subjects(language: str) -> list[str]:
    """None for other languages, whose topics are named from their own words alone."""
    if language not in _LANGUAGES:
        return []
    entries = _SUBJECTS.replace("\n", "; ").split("; ")
    return [entry.rsplit(" ", 2)[_LANGUAGES.index(language)] for entry in entries]
