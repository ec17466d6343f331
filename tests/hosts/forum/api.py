"""The forum's own API, as a site with a separate front end has it: REST framework and JSON web tokens."""

from django.urls import include, path
from rest_framework import permissions, routers, serializers, viewsets

from tagger.serializers import TagDecisionsMixin

from .models import Post, Project


class PostSerializer(TagDecisionsMixin, serializers.ModelSerializer):
    categories = serializers.PrimaryKeyRelatedField(
        source="projects", many=True, required=False, queryset=Project.objects.filter(type="category")
    )

    class Meta:
        model = Post
        fields = ["id", "title", "categories"]


class PostViewSet(viewsets.ModelViewSet):
    queryset = Post.objects.all()
    serializer_class = PostSerializer
    permission_classes = [permissions.IsAuthenticated]


router = routers.SimpleRouter()
router.register("posts", PostViewSet)
urlpatterns = [path("api/", include(router.urls)), path("", include("config.urls"))]
